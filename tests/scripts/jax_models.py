import jax
import jax.export
from keep import keep, normal

weights = normal(4, 3)


@jax.jit
def score(rows, *, shift):
    return {"scores": jax.nn.softmax(rows @ weights + shift["bias"])}


def spec(shape):
    return jax.ShapeDtypeStruct(jax.export.symbolic_shape(shape), "float32")


rows, bias = normal(5, 4), normal(3)
exported = jax.export.export(score)(spec("batch, 4"), shift={"bias": spec("3")})
answer = score(rows, shift={"bias": bias})
with open(keep("score.bin", {"arr_0": rows, "shift.bias": bias}, answer), "wb") as file:
    file.write(exported.serialize())
