from .server import KEY, Answer, StandIn, demand


class OpenWeatherMap(StandIn):
    routes = {"GET /geo/1.0/direct": "geocode", "GET /data/2.5/weather": "weather"}
    troubles = {
        "throttle": Answer(429, {"cod": 429, "message": "over the plan's limit"}),
        "fault": Answer(500, {"cod": "500", "message": "internal"}),
    }
    _PLACES = [
        {
            "name": "Beijing",
            "local_names": {"zh": "北京市"},
            "lat": 39.9,
            "lon": 116.4,
            "country": "CN",
        },
        {"name": "Paris", "lat": 48.9, "lon": 2.3, "country": "FR"},
        {"name": "Paris", "state": "Texas", "lat": 33.7, "lon": -95.6, "country": "US"},
    ]

    def geocode(self, request):
        self._check_key(request)
        name, *areas = request.query["q"].split(",")
        demand(name, Answer(400, {"cod": "400", "message": "nothing to geocode"}))
        return [
            place
            for place in self._PLACES
            if name in (place["name"], place.get("local_names", {}).get("zh", "")[:2])
            and set(areas) <= {place.get("state"), place["country"]}
        ]

    def weather(self, request):
        self._check_key(request)
        query = request.query
        demand("lat" in query and "lon" in query, Answer(404, {"cod": "404", "message": "no city"}))
        temperature = {"metric": 5, "imperial": 41}.get(query.get("units"), 278.15)
        words = {"zh_cn": "晴", "kr": "맑음"}.get(query.get("lang"), "clear sky")
        return {
            "cod": 200,
            "name": "A nearby district",
            "dt": 1798850700,
            "timezone": 28800,
            "weather": [{"id": 800, "description": words}],
            "main": {"temp": temperature, "feels_like": temperature - 2, "humidity": 37},
            "wind": {"speed": 11.2 if query.get("units") == "imperial" else 5},
        }

    def _check_key(self, request):
        refusal = Answer(401, {"cod": 401, "message": "Invalid API key."})
        demand(request.query.get("appid") == KEY, refusal)


def _meteo_error(status, reason):
    return Answer(status, {"error": True, "reason": reason})


class OpenMeteo(StandIn):
    routes = {"GET /v1/search": "geocode", "GET /v1/forecast": "forecast"}
    troubles = {
        "quota": _meteo_error(429, "Daily API request limit exceeded."),
        "throttle": _meteo_error(429, "Minutely API request limit exceeded."),
        "fault": Answer(502, "Bad Gateway"),
    }
    # The name and the region, in English and in Chinese; the country, latitude and population.
    _PLACES = [
        (("Beijingcun", "北京"), ("Chongqing", "重庆市"), "CN", 30.7, 0),
        (("Beijing", "北京市"), ("Beijing", "北京市"), "CN", 39.9, 18_960_744),
        (("Paris", "巴黎"), ("Île-de-France", "法兰西岛"), "FR", 48.9, 2_138_551),
        (("Paris", "帕里斯"), ("Texas", "得克萨斯州"), "US", 33.7, 24_782),
        (("Equator", "赤道"), ("Baringo", "巴林戈"), "KE", 0, 0),
    ]
    _CURRENT = {
        "temperature_2m": 5,
        "apparent_temperature": 3,
        "relative_humidity_2m": 37,
        "wind_speed_10m": 18,
        "wind_direction_10m": 0,
        "weather_code": 0,
    }

    def geocode(self, request):
        self._check_key(request)
        wanted, language = request.query["name"], int(request.query.get("language") == "zh")
        places = [
            {
                "name": names[language],
                "admin1": regions[language],
                "country_code": country,
                "latitude": latitude,
                "longitude": 100,
                "population": population,
            }
            for names, regions, country, latitude, population in self._PLACES
            if wanted in (names[0], names[language])
        ]
        results = [{key: value for key, value in place.items() if value} for place in places]
        return {"results": results} if results else {"generationtime_ms": 1}

    def forecast(self, request):
        self._check_key(request)
        query, values = request.query, dict(self._CURRENT)
        variables = query["current"].split(",")
        demand(set(variables) <= set(values), _meteo_error(400, "no such variable"))
        if query.get("temperature_unit") == "fahrenheit":
            values["temperature_2m"] = 41
        values["wind_speed_10m"] = {"ms": 5, "mph": 11.2}.get(query.get("wind_speed_unit"), 18)
        offset, time = (28800, "08:45") if query.get("timezone") == "auto" else (0, "00:45")
        current = {"time": f"2027-01-02T{time}", **{name: values[name] for name in variables}}
        return {"utc_offset_seconds": offset, "current": current}

    def _check_key(self, request):
        refusal = _meteo_error(400, "The supplied API key is invalid.")
        demand(request.query.get("apikey", KEY) == KEY, refusal)
