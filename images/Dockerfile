# One layer of an environment's image. crossload applies this file twice: to the base image, for
# Python and the conda packages, and then to the result, for the PyPI packages. Environments with
# the same conda packages so share their first layer.
#
# The packages are installed from the lock on the host, and arrive here as a tar file. The build
# needs no network, and no proxy, index or credential is ever inside it.
#
# A daemon with Docker's own image store is handed the same layer directly, which is faster.
ARG PARENT
FROM ${PARENT}
ADD layer.tar /
