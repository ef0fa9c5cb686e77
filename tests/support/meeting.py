"""The test's side of the tools in `plugins/meeting.py`."""

from tests.support.waiting import eventually


class Meeting:
    def __init__(self, folder):
        self._path = folder / "meeting"
        self._path.mkdir()
        self.folder = str(self._path)
        (self._path / "arrivals").touch()

    @property
    def arrivals(self):
        """The call id and process id of each call that has begun."""
        lines = (self._path / "arrivals").read_text().splitlines()
        return [(call, int(pid)) for call, pid in map(str.split, lines)]

    def wait_for(self, count=1):
        eventually(lambda: len(self.arrivals) >= count)
        return self.arrivals

    def open(self):
        (self._path / "open").touch()
