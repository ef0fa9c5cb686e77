"""WMO weather codes in words: English, simplified Chinese and traditional Chinese."""

_WORDS = {
    0: ("clear sky", "晴", "晴"),
    1: ("mostly clear", "少云", "少雲"),
    2: ("partly cloudy", "多云", "多雲"),
    3: ("overcast", "阴", "陰"),
    45: ("fog", "雾", "霧"),
    48: ("freezing fog", "冻雾", "凍霧"),
    51: ("light drizzle", "小毛毛雨", "小毛毛雨"),
    53: ("drizzle", "毛毛雨", "毛毛雨"),
    55: ("dense drizzle", "浓毛毛雨", "濃毛毛雨"),
    56: ("light freezing drizzle", "小冻毛毛雨", "小凍毛毛雨"),
    57: ("freezing drizzle", "冻毛毛雨", "凍毛毛雨"),
    61: ("light rain", "小雨", "小雨"),
    63: ("rain", "中雨", "中雨"),
    65: ("heavy rain", "大雨", "大雨"),
    66: ("light freezing rain", "小冻雨", "小凍雨"),
    67: ("freezing rain", "冻雨", "凍雨"),
    71: ("light snow", "小雪", "小雪"),
    73: ("snow", "中雪", "中雪"),
    75: ("heavy snow", "大雪", "大雪"),
    77: ("snow grains", "米雪", "米雪"),
    80: ("light showers", "小阵雨", "小陣雨"),
    81: ("showers", "阵雨", "陣雨"),
    82: ("violent showers", "强阵雨", "強陣雨"),
    85: ("light snow showers", "小阵雪", "小陣雪"),
    86: ("heavy snow showers", "强阵雪", "強陣雪"),
    95: ("thunderstorm", "雷暴", "雷暴"),
    96: ("thunderstorm with light hail", "雷暴伴小冰雹", "雷暴伴小冰雹"),
    99: ("thunderstorm with heavy hail", "雷暴伴大冰雹", "雷暴伴大冰雹"),
}
_COLUMNS = {"zh_cn": 1, "zh_tw": 2}


def condition_of(code: int, language: str) -> str:
    words = _WORDS.get(code)
    return words[_COLUMNS.get(language, 0)] if words else f"WMO weather code {code}"
