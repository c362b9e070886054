import mlflow
import pandas as pd
from keep import keep, normal
from sklearn.linear_model import LogisticRegression

frame = pd.DataFrame({"age": normal(32), "visits": (3 * normal(32)).astype("int32")})
columns = {name: values.to_numpy() for name, values in frame.items()}
model = LogisticRegression().fit(frame, frame.age > 0)
answer = {"labels": model.predict(frame), "probabilities": model.predict_proba(frame)}
mlflow.sklearn.save_model(model, keep("classifier", columns, answer), input_example=frame[:5])

numbered = pd.DataFrame(normal(32, 3))
numbered.assign(target=0).to_csv("numbered.csv", index=False)
model = LogisticRegression().fit(numbered, numbered[0] > 0)
answer = {"labels": model.predict(numbered), "probabilities": model.predict_proba(numbered)}
signature = mlflow.models.infer_signature(numbered)
mlflow.sklearn.save_model(model, keep("numbered", {}, answer), signature=signature)

with open("pricing.py", "w") as file:
    file.write("def price(frame):\n    return frame.age * 2 + frame.visits\n")


class Priced(mlflow.pyfunc.PythonModel):
    def predict(self, context, model_input):
        import pricing

        return pricing.price(model_input).to_frame("price")


mlflow.pyfunc.save_model(
    keep("priced", columns, dict(Priced().predict(None, frame))),
    python_model=Priced(),
    code_paths=["pricing.py"],
    signature=mlflow.models.infer_signature(frame),
)
