import pickle

import numpy as np
import pandas as pd
import statsmodels.api as sm
from keep import keep, normal
from prophet import Prophet
from prophet.serialize import model_to_json
from statsmodels.tsa.holtwinters import ExponentialSmoothing

days = pd.date_range("2024-01-01", periods=90)
price = pd.DataFrame({"price": normal(90).astype(float)}, days)
sales = pd.Series(100 + 0.2 * np.arange(90) + 9 * (days.dayofweek > 4) - price.price, days)
ahead = pd.DataFrame({"ds": pd.date_range("2024-04-01", periods=5), "price": np.arange(5.0)})
ahead.to_csv("ahead.csv", index=False)


def forecast(results, steps, **regressors):
    found = results.get_forecast(steps, **regressors)
    return {"forecast": found.predicted_mean, "interval": found.conf_int()}


results = sm.tsa.SARIMAX(sales, order=(1, 1, 1)).fit(disp=False)
results.save(keep("alone-sarimax.pkl", {}, forecast(results, 12)))
results = ExponentialSmoothing(sales, trend="add").fit()
results.save(keep("alone-smoothing.pkl", {}, results.forecast(12)))
both = price.assign(sales=sales)
results = sm.tsa.VAR(both).fit(2)
results.save(keep("alone-var.pkl", {}, results.forecast(both.to_numpy()[-2:], 12)))

results = sm.tsa.SARIMAX(sales, price, order=(1, 1, 0)).fit(disp=False)
results.save(keep("given-sarimax.pkl", {}, forecast(results, 5, exog=ahead[["price"]])))
results = sm.OLS(sales, sm.add_constant(price)).fit()
results.save(keep("given-ols.pkl", {}, results.predict(sm.add_constant(ahead[["price"]]))))

model = Prophet().add_regressor("price")
model.fit(pd.DataFrame({"ds": days, "y": sales.to_numpy(), "price": price.price.to_numpy()}))
answer = {name: model.predict(ahead)[name] for name in ("yhat", "trend")}
with open(keep("given-prophet.json", {}, answer), "w") as file:
    file.write(model_to_json(model))
with open(keep("given-pickled.pkl", {}, answer), "wb") as file:
    pickle.dump(model, file)
