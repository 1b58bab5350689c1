"""python -m pyblasops [--signs canonical] [--report] (script.py | -m module) [arguments]"""

from ._accelerate.launcher import main

if __name__ == "__main__":
    main()
