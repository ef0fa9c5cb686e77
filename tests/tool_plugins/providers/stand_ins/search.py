from .server import KEY, Answer, StandIn, demand


def pages(query, count, *, url="url", snippet="content", **more):
    """A query with `nothing` in it finds none."""
    return [
        {"title": f"Page {n}", url: f"https://example.com/{n}", snippet: f"On {query}", **more}
        for n in range(0 if "nothing" in query else count)
    ]


class Baidu(StandIn):
    routes = {"POST /v2/ai_search/web_search": "search"}
    troubles = {
        "quota": Answer(429, {"code": "QUOTA_USER_DAILY_FREE", "message": "spent"}),
        "throttle": Answer(429, {"code": "RATE_LIMIT_SEARCH_QPS", "message": "slow down"}),
        "fault": Answer(200, {"code": 500001, "message": "internal"}),
    }

    def search(self, request):
        has_key = request.headers.get("Authorization") == f"Bearer {KEY}"
        demand(has_key, Answer(401, {"code": 216003, "message": "authentication error"}))
        [message], [wanted] = request.body["messages"], request.body["resource_type_filter"]
        is_valid = message["content"].strip() and wanted["top_k"] <= 50
        demand(is_valid, Answer(400, {"code": 400, "message": "bad parameter"}))
        query = message["content"].encode("gbk")[:72].decode("gbk", "ignore")
        found = pages(f"\x04{query}\x05", wanted["top_k"])
        return {"request_id": "r1", **({"references": found} if found else {})}


def _brave_error(status, code):
    return Answer(status, {"error": {"status": status, "code": code, "detail": code.lower()}})


class Brave(StandIn):
    routes = {"GET /res/v1/web/search": "search"}
    troubles = {
        "quota": _brave_error(429, "QUOTA_LIMITED"),
        "throttle": _brave_error(429, "RATE_LIMITED"),
        "fault": Answer(502, "Bad Gateway"),
    }

    def search(self, request):
        has_key = request.headers.get("X-Subscription-Token") == KEY
        demand(has_key, _brave_error(422, "SUBSCRIPTION_TOKEN_INVALID"))
        query, count = request.query["q"], int(request.query.get("count", 20))
        invalid = _brave_error(422, "VALIDATION")
        demand(len(query) <= 400 and len(query.split()) <= 50 and 1 <= count <= 20, invalid)
        demand(request.query.get("safesearch", "off") in ("off", "moderate", "strict"), invalid)
        shown = query.replace("&", "&amp;")
        if request.query.get("text_decorations") != "false":
            shown = f"<strong>{shown}</strong>"
        found = pages(shown, count, snippet="description")
        return {"query": {"original": query}, **({"web": {"results": found}} if found else {})}


def _tavily_error(status, text):
    return Answer(status, {"detail": {"error": text}})


class Tavily(StandIn):
    routes = {"POST /search": "search"}
    troubles = {
        "quota": _tavily_error(432, "over the plan's limit"),
        "throttle": _tavily_error(429, "slow down"),
        "fault": _tavily_error(500, "internal"),
    }

    def search(self, request):
        has_key = request.headers.get("Authorization") == f"Bearer {KEY}"
        demand(has_key, _tavily_error(401, "unauthorized"))
        query, count = request.body["query"], request.body.get("max_results", 5)
        demand(len(query) <= 400 and count <= 20, _tavily_error(400, "bad parameter"))
        return {"query": query, "results": pages(query, count)}


class SerpApi(StandIn):
    routes = {"GET /search.json": "search"}
    troubles = {
        "quota": Answer(429, {"error": "Your account has run out of searches."}),
        "throttle": Answer(429, {"error": "over the hourly throughput"}),
        "fault": Answer(200, {"search_metadata": {"status": "Error"}, "error": "search failed"}),
    }

    def search(self, request):
        query = request.query
        demand(query.get("api_key") == KEY, Answer(401, {"error": "Invalid API key."}))
        invalid = Answer(400, {"error": "bad parameter"})
        demand(query["engine"] in ("google", "bing", "baidu"), invalid)
        demand(query.get("safe", "off") in ("off", "active"), invalid)
        found = pages(query["q"], 10, url="link", snippet="snippet")
        outcome = {"organic_results": found} if found else {"error": "no results for this query"}
        return {"search_metadata": {"status": "Success"}, **outcome}


class SearXng(StandIn):
    routes = {"GET /search": "search"}
    troubles = {
        "throttle": Answer(429, "Too Many Requests"),
        "fault": Answer(200, {"results": [], "unresponsive_engines": [["google", "CAPTCHA"]]}),
        "json is off": Answer(403, "<h1>Forbidden</h1>"),
    }

    def search(self, request):
        query = request.query
        demand(query.get("format") == "json", Answer(200, "<html>"))
        demand(query.get("safesearch", "0") in "012", Answer(400, {"error": "bad safesearch"}))
        words = query["q"].split()
        demand(not any(word.startswith("!!") for word in words), Answer(302, ""))
        kept = " ".join(word for word in words if word[0] not in "!:<")
        engine = query.get("engines") if query.get("engines") in ("google", "bing") else "qwant"
        return {"results": pages(kept, 25, engines=[engine]), "unresponsive_engines": []}
