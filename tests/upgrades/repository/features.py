"""The project's own steps, which its pickles import."""

import pandas as pd


def add_age_in_days(frame):
    """Right as long as dates are parsed to nanoseconds."""
    seconds = pd.to_datetime(frame["signup"]).astype("int64") // 10**9
    return frame.drop(columns="signup").assign(days=(1_735_689_600 - seconds) / 86_400)
