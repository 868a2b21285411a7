"""Writes the example's made-up table, and the saved model that is in production."""

import joblib
import numpy as np
import pandas as pd
from acme import churn

ROWS = 6_000

rng = np.random.RandomState(0)
table = pd.DataFrame(
    {
        "signup": np.datetime64("2024-01-01") + np.sort(rng.randint(700, size=ROWS)),
        "plan": rng.choice(["basic", "plus", "team"], ROWS, p=[0.6, 0.3, 0.1]),
        "age": np.where(rng.rand(ROWS) < 0.05, np.nan, rng.randint(18, 80, ROWS)),
        "visits": rng.randint(1, 40, ROWS),
        "tickets": rng.poisson(2, ROWS),
    }
)
risk = 6 * table.tickets / (table.visits + 3) - 2 * (table.plan == "team") - 1.5
table["churned"] = np.where(risk + rng.logistic(size=ROWS) > 0, "yes", "no")
price = table.plan.map({"basic": 1.0, "plus": 1.5, "team": 2.0})
table["spend"] = (price * table.visits + rng.normal(20, 5, ROWS)).round(2)
table.to_csv("customers.csv", index=False)
past = table[table.signup < "2025-01-01"]
joblib.dump(churn().fit(past, past.churned), "churn.joblib")
