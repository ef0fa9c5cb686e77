"""They write their input in capitals, and detect Japanese in everything."""

import hashlib
import html

from .server import KEY, Answer, StandIn, demand

APP_ID = "20270102000000001"
REGION = "eastasia"


def _error(status, message, code=None):
    return Answer(status, {"error": {"code": code or status, "message": message}})


class Google(StandIn):
    routes = {"POST /language/translate/v2": "translate"}
    troubles = {
        "quota": _error(403, "Daily Limit Exceeded"),
        "throttle": _error(403, "User Rate Limit Exceeded"),
        "fault": _error(503, "unavailable"),
    }

    def translate(self, request):
        key = request.headers.get("X-Goog-Api-Key") or request.query.get("key")
        demand(key == KEY, _error(400, "API key not valid. Please pass a valid API key."))
        body, known = request.body, ("en", "zh-CN", "zh-TW", "ja", "ko", "fr", "de")
        demand(
            body["target"] in known and body.get("source", "en") in known, _error(400, "language")
        )
        demand(body["target"] != body.get("source"), _error(400, "bad language pair"))
        demand(len(body["q"]) <= 128, _error(400, "too many text segments"))
        demand(len("".join(body["q"]).encode()) <= 100_000, _error(400, "too large"))
        texts = [text.upper() for text in body["q"]]
        if body.get("format") != "text":
            texts = [html.escape(" ".join(text.split())) for text in texts]
        detected = {} if "source" in body else {"detectedSourceLanguage": "ja"}
        return {"data": {"translations": [{"translatedText": text, **detected} for text in texts]}}


class Microsoft(StandIn):
    routes = {"POST /translate": "translate"}
    troubles = {
        "quota": _error(403, "the free quota is spent", 403001),
        "throttle": _error(429, "slow down", 429001),
        "fault": _error(503, "unavailable", 503000),
    }

    def translate(self, request):
        given = [request.headers.get(f"Ocp-Apim-Subscription-{part}") for part in ("Key", "Region")]
        demand(given == [KEY, REGION], _error(401, "not authorized", 401000))
        query, known = request.query, ("en", "zh-Hans", "zh-Hant", "ja", "ko", "fr", "de")
        demand(query.get("api-version") == "3.0", _error(400, "bad version", 400021))
        demand(query.get("from", "en") in known, _error(400, "bad source", 400035))
        demand(query["to"] in known, _error(400, "bad target", 400036))
        texts = [item["Text"] for item in request.body]
        demand(len(texts) <= 1000 and len("".join(texts)) <= 50_000, _error(400, "long", 400077))
        detected = {} if "from" in query else {"detectedLanguage": {"language": "ja", "score": 1}}
        return [{"translations": [{"text": text.upper()}], **detected} for text in texts]


def _baidu_error(code):
    return Answer(200, {"error_code": code, "error_msg": f"error {code}"})


class Baidu(StandIn):
    routes = {"POST /api/trans/vip/translate": "translate"}
    troubles = {
        "quota": _baidu_error("54004"),
        "throttle": _baidu_error(54003),
        "refusal": _baidu_error("20003"),
        "fault": _baidu_error("52002"),
    }

    def translate(self, request):
        form, known = request.body, ("en", "zh", "cht", "jp", "kor", "fra", "de")
        demand(request.content_type == "application/x-www-form-urlencoded", _baidu_error("54000"))
        demand(form["appid"] == APP_ID, _baidu_error("52003"))
        signed = APP_ID + form["q"] + form["salt"] + KEY
        demand(form["sign"] == hashlib.md5(signed.encode()).hexdigest(), _baidu_error("54001"))
        demand(form["to"] in known and form["from"] in ("auto", *known), _baidu_error("58001"))
        demand(len(form["q"]) <= 1000, _baidu_error("54000"))
        lines = [line.strip() for line in form["q"].split("\n") if line.strip()]
        return {
            "from": "jp" if form["from"] == "auto" else form["from"],
            "to": form["to"],
            "trans_result": [{"src": line, "dst": line.upper()} for line in lines],
        }
