# A lock, and a condition to wait for under it. Make one with `new` and never delete it, because
# threads still wait on it at exit. A forked child needs a new one.

cdef extern from * nogil:
    """
    #include <condition_variable>
    #include <mutex>
    struct Monitor : std::mutex, private std::condition_variable {
        using std::condition_variable::notify_all;
        void wait() {
            std::unique_lock<std::mutex> held(*this, std::adopt_lock);
            std::condition_variable::wait(held);
            held.release();
        }
    };
    """
    cppclass Monitor:
        Monitor()
        void lock()
        void unlock()
        void wait()
        void notify_all()
