"""One module for each compile cache. None of them imports its framework.

FOLDER is the variable that names its folder. DEFAULTS turn it on, and OFF turns it off.
`entries(folder, role)` are the files that hold compiled graphs. Its evidence is the texts HIT and
MISS in the log, and what `counted()` gives in the process that compiled.
"""

from typing import Any, Dict

from crossload_worker.caches import inductor, mindspore

# By the name of its folder.
ALL: Dict[str, Any] = {"inductor": inductor, "mindspore": mindspore}
