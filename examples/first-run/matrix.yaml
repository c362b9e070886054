# A first run: a pickled numpy model, in numpy 1 and numpy 2.
environments:
  numpy:
    versions: ["1.24.4", "2.2.6"]

cases:
  softmax:
    recipe: softmax_regression.py
    writers: numpy
    readers: numpy
    rollback: true

known:
  - cells: softmax/custom/numpy-2.2.6/numpy-1.24.4
    verdict: load-error
    message: numpy._core
    reason: numpy 2 pickles its arrays under numpy._core, which numpy 1.24 does not have.
