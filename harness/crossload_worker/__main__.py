import json
import sys

from crossload_worker.server.serve import main

# `-m` puts the working directory first, where a step's files could shadow any module.
del sys.path[0]
main(json.loads(sys.argv[1]))
