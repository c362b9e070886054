class Rule:
    def predict(self, frame):
        return frame.fee.fillna(0) * frame.city.str.len().fillna(1) + frame.joined.dt.day
