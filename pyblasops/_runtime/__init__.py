"""Views, the layout check, scratch memory, threads and the calls into BLAS and LAPACK."""
