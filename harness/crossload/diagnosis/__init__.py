"""Why a cell failed, and what to do about it. It is all done with ordinary steps and cells."""
