class Outliner:
    posterior = None

    def __init__(self, *a): ...
    def redraw(self, zone, taken):
        return zone
