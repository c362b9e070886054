class Rule:
    def predict(self, frame):
        return frame.set_index("city")[["fee"]] * 2
