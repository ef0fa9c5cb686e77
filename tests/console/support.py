"""The console, as an operator drives it."""

from playwright.sync_api import expect

from tests.support.api import KEY

FLOWER = "http://127.0.0.1:9/flower"
"""The tests only read the links to it."""


class Console:
    def __init__(self, context, url):
        self.url = f"{url}/console"
        self.page = context.new_page()
        self.requested = []
        self._complaints = []
        context.on("request", lambda request: self.requested.append(request.url))
        context.on("weberror", lambda error: self._complaints.append(str(error.error)))
        context.on("console", self._hear)

    def sign_in(self, key=KEY):
        if not self.page.url.startswith(self.url):
            self.page.goto(self.url)
        self.page.get_by_label("Admin key").fill(key)
        self.page.keyboard.press("Enter")
        if key == KEY:
            expect(self.page.get_by_role("navigation")).to_be_visible()

    def open(self, place):
        self.page.goto(f"{self.url}#/{place}")
        return self.page

    def region(self, name):
        return self.page.get_by_role("region", name=name, exact=True)

    def step(self, number):
        """A row of the waterfall, opened."""
        step = self.page.locator(".step").nth(number)
        step.locator("summary").click()
        return step

    def take_complaints(self):
        """Uncaught errors, and whatever the page's policy had to block."""
        complaints, self._complaints = self._complaints, []
        return complaints

    def _hear(self, message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self._complaints.append(message.text)


def fact(scope, name):
    return scope.locator(f".facts div:has(> dt:text-is('{name}')) > dd").first


def data(api, path, **query):
    return api.http.get(f"/console/api/{path}", params=query).raise_for_status().json()
