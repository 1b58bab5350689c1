# Runs pytest with a sanitizer's library, named by RUNTIME, loaded first: Python was built without it.
LD_PRELOAD="$(c++ -print-file-name="$RUNTIME") $(c++ -print-file-name=libstdc++.so)" exec pytest "$@"
