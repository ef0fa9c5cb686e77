import math

import pytest
from pydantic import ValidationError

from tool_plugins.calculator import CalculatorSettings, calculator
from toolq import InvalidArguments


def calculate(expression, **settings):
    return calculator(expression, CalculatorSettings.model_validate(settings))


EXACT = {
    "precedence": {
        "(15 * 27) / 3": 135,
        "2*3^2+1": 19,
        "-2^2": -4,
        "(-2)^2": 4,
        "2^3^2": 512,
        "2**3**2": 512,
        "2^-1": 0.5,
        "2^-1*4": 2,
        "8/4/2": 1,
        "8-4-2": 2,
        "2--3": 5,
        "-3!": -6,
        "2^3!": 64,
        "[1+2]*{3}": 9,
    },
    "decimals": {
        "1.1+2.2": 3.3,
        "0.1+0.2-0.3": 0,
        "1/3*3": 1,
        "1e30+1-1e30": 1,
        "1.5E3": 1500,
        "2e-3": 0.002,
        ".5+5.": 5.5,
        "010+08": 18,
        "1e-400": "1e-400",
    },
    "whole numbers": {
        "2^53-1": 9007199254740991,
        "2^53+1": "9007199254740993",
        "-(2^64)": "-18446744073709551616",
        "1000!": str(math.factorial(1000)),
        "10^3999": "1" + "0" * 3999,
        "floor(pi*1e30)": "3141592653589793238462643383279",
        "(-1)^(10^100+1)": -1,
    },
    "signs": {
        "12/（2＊3）": 2,
        "１．５＋２＝": 3.5,
        "6×7÷2−1": 20,
        "3 x 4": 12,
        "3x4": 12,
        "2²": 4,
        "2¹⁰": 1024,
        "10⁻²": 0.01,
        "-2²": -4,
        "√16+9": 13,
        "√(16+9)": 5,
        "2∛27": 6,
        "1+1 = ?": 2,
        "\u00a01 +\n2": 3,
    },
    "commas": {
        "2,500*3": 7500,
        "1,234,567.5": 1234567.5,
        "sqrt(10,000)": 100,
        "max(1, 234)": 234,
        "max(1,23)": 23,
        "max((1,234), 5)": 1234,
        "gcd(120,360)": 120,
    },
    "percent and remainder": {
        "200*15%": 30,
        "15% of 200": 30,
        "200*15% - 3": 27,
        "200*15%+3": 33,
        "100*(1+5%)^2": 110.25,
        "20%-5%": 0.15,
        "10%3": 1,
        "1 + 10 % 3": 2,
        "(5+5)%(1+2)": 1,
        "10 mod 3": 1,
        "mod(5.5, 2)": 1.5,
        "-7 % 3": 2,
        "7 % -3": -2,
        "-7 // 2": -4,
    },
    "products with no sign": {"2(3+4)": 14, "(1+2)(3+4)": 21, "2sqrt(9)": 6, "2pi/pi": 2},
    "roots and logarithms": {
        "sqrt(0.01)": 0.1,
        "sqrt(12345678901234567^2)": "12345678901234567",
        "27^(2/3)": 9,
        "(-8)^(1/3)": -2,
        "(-8)^(2/3)": 4,
        "(3^500)^(1/500)": 3,
        "log(1000)": 3,
        "log(8, 4)": 1.5,
        "log2(1/8)": -3,
        "floor(log(125, 5))": 3,
        "ln(1)+exp(0)+cosh(0)+sinh(0)+tanh(0)": 2,
    },
    "angles": {
        "sin(pi)": 0,
        "cos(π/2)": 0,
        "cos(60°)": 0.5,
        "sin(210 deg)": -0.5,
        "sin(30*pi/180)": 0.5,
        "sin(radians(150))": 0.5,
        "sin(1e100*pi)": 0,
        "tan(135°)": -1,
        "degrees(acos(-0.5))": 120,
        "degrees(atan2(-1, -1))": -135,
        "degrees(atan2(1, 0))": 90,
    },
    "rounding and counting": {
        "round(2.5)": 3,
        "round(-2.5)": -3,
        "round(1.005, 2)": 1.01,
        "round(1250, -2)": 1300,
        "round(pi, 2)": 3.14,
        "floor(-1.5)": -2,
        "ceil(-1.5)": -1,
        "trunc(-1.5)": -1,
        "min(3, pi, 4)": 3,
        "mean(1, 2, 6)": 3,
        "sum(1, 2, abs(-6))": 9,
        "0!": 1,
        "comb(52, 5)": 2598960,
        "comb(3, 5)": 0,
        "perm(5, 2)": 20,
        "lcm(4, 6, 10)": 60,
        "+".join(["1"] * 1000): 1000,
    },
    "as programmers write": {
        "sum([1,2,3])": 6,
        "sum([100,200,300])": 600,
        "max([1, min([5, 7])]) + 1": 6,
        "sum([1 + 2] * 3, 4)": 13,
        "sum([1], [2])": 3,
        "avg(1, 2, 6)": 3,
        "average([1, 2])": 1.5,
        "math.sqrt(4)": 2,
        "Math.floor(Math.PI)": 3,
        "math.log10(1000)": 3,
        "math.log(8, 2)": 3,
        "round(math.log(max(10, 100)), 3)": 4.605,
    },
}


@pytest.mark.parametrize(
    ("expression", "result"),
    [
        pytest.param(expression, result, id=f"{kind}: {expression[:30]}")
        for kind, cases in EXACT.items()
        for expression, result in cases.items()
    ],
)
def test_exact_results(expression, result):
    calculation = calculate(expression)
    assert (calculation["result"], calculation["exact"]) == (result, True)
    assert type(calculation["result"]) is type(result)


@pytest.mark.parametrize(
    ("expression", "digits", "result"),
    [
        ("2/3", 10, 0.6666666667),
        ("0.125", 2, 0.13),
        ("-0.125", 2, -0.13),
        ("10^20/3", 10, "3.333333333e+19"),
        ("pi", 30, "3.14159265358979323846264338328"),
        ("sqrt(2)^2", 10, 2),
        ("sqrt(1e100+1)-1e50", 10, 5e-51),
        ("(1-cos(1e-30))/1e-60", 10, 0.5),
        ("sin(1)+1e-3500-sin(1)", 10, "1e-3500"),
        ("e^(pi*sqrt(163))-262537412640768744", 5, -7.4993e-13),
        ("sin(1e22)", 10, -0.8522008498),
        ("(1+1e-100)^1e100", 10, 2.718281828),
        ("(1+0.05/365)^(365*30)", 10, 4.481228689),
    ],
)
def test_rounded_results_say_so(expression, digits, result):
    calculation = calculate(expression, MaxDigits=str(digits))
    assert (calculation["result"], calculation["exact"]) == (result, False)
    assert f"Rounded to {digits} significant digits." in calculation["notes"]


@pytest.mark.parametrize(
    ("expression", "result"),
    [("sqrt(2)^2-2", 0), ("floor(ln(1000)/ln(10))", 3), ("acos(sqrt(2)^2/2)", 0)],
)
def test_an_equality_that_cannot_be_shown_is_assumed_openly(expression, result):
    calculation = calculate(expression)
    assert (calculation["result"], calculation["exact"]) == (result, False)
    assert "was taken to equal it" in calculation["notes"][-1]


@pytest.mark.parametrize(
    ("expression", "shown"),
    [
        ("-2**2", "-(2^2)"),
        ("2^3^2", "2^(3^2)"),
        ("2π×1,000", "2 * pi * 1000"),
        ("√(4)+3²=", "sqrt(4) + 3^2"),
        ("007%4", "mod(7, 4)"),
    ],
)
def test_the_expression_is_shown_as_understood(expression, shown):
    assert calculate(expression)["expression"] == shown


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("log(100)", "base 10"),
        ("sin(30)", "taken as radians"),
        ("asin(1)", "gives radians"),
        ("90°-30°", "in radians"),
        ("-7 mod 3", "sign of the divisor"),
        ("0^0", "taken as 1"),
        ("(-8)^(1/3)", "real root"),
    ],
)
def test_conventions_are_noted(expression, words):
    assert words in calculate(expression)["notes"][0]


def test_a_plain_result_has_no_notes():
    assert calculate("log(8,2)") == {"expression": "log(8, 2)", "result": 3, "exact": True}


REFUSED = {
    "comma.* is ambiguous": [
        "1,5+1",
        "0,500",
        "1.234,5",
        "1,23,456",
        "max(1,234)",
        "log(1,000)",
        "pow(1,000)",
        "round(1,05)",
        "sum([1,000])",
        "sum([1,500, 2,500])",
        "sqrt([1, 2])",
    ],
    r"no \* is ambiguous": ["1/2pi", "6/2(1+2)", "2^3pi", "7 % 2(3)"],
    "% is ambiguous": ["10%-3", "10 % - 3", "15% 80", "15%(80)"],
    "percentage of what": ["200+10%", "200 - 10%", "1-20%-5%"],
    "ambiguous": ["√2π", "√4!", "³√8", "5!!", "sin(90/2°)", "asin(1)°", "7+8 mod 12", "1 e-3"],
    "operator is missing": ["2 3", "1 000", "1.2.3", "(2)3", "1 1/2"],
    "Only decimal": ["0x10", "0b11"],
    "date": ["2024-01-05"],
    "Unknown name": ["2x-3", "5 km", "1/2 cup", "__import__(1)", "inf"],
    "Did you mean sqrt": ["cmath.sqrt(4)", "sqr(4)"],
    "Can't read": ["().__class__", "1½", "$5", "2+2=4"],
    "needs brackets": ["sin 30", "sin²(1)"],
    "argument": ["sqrt(1,5)", "pow(2)", "log(1, 2, 3)"],
    "ends too early": ["(1+2", "1+"],
    "Expected": ["1+2)", "(1+2]", "2²^3", "*3"],
    "empty": ["", " = "],
    "Division by zero": ["1/0", "5 % 0", "0^-1", "1/sin(pi)", "1/(sqrt(2)^2-2)"],
    "undefined": ["tan(90°)", "tan(-3pi/2)", "ln(0)", "log(-1)", "atan2(0, 0)"],
    "base of a logarithm": ["log(5, 1)", "log(5, -2)"],
    "not a real number": ["sqrt(-1)", "(-8)^0.5", "(-2)^pi"],
    "from -1 to 1": ["asin(1.0000000000000000001)", "acos(-2)"],
    "whole number": ["2.5!", "gcd(1.5, 3)", "round(1, 0.5)"],
    "negative": ["(-1)!"],
    "too large.*4000 digits": [
        "7^7^7^7",
        "10^4000",
        "1e999999999",
        "99999999!",
        "1e3999!",
        "exp(1e3999)",
        "sinh(-1e9)",
        "pi^1e3999",
        "comb(1e9, 5e8)",
        "perm(1e3999, 1e3998)",
        "lcm(3^8000, 2^8000)",
    ],
    "too close to zero": ["1e-999999999", "0.5^1e9", "exp(-1e9)"],
    "at most 4000 places": ["round(1, 1e9)"],
    "50 levels": ["(" * 51 + "1" + ")" * 51, "-" * 999 + "1", "1^" * 999 + "1", "√" * 999 + "1"],
    "2000 characters": ["1" * 2001],
    "50 operations": ["+".join(["e-e"] * 20)],
    "still uncertain": ["mod(sqrt(8), sqrt(2))"],
}


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        pytest.param(expression, cause, id=expression[:30])
        for cause, expressions in REFUSED.items()
        for expression in expressions
    ],
)
def test_refusals_name_their_cause(expression, cause):
    with pytest.raises(InvalidArguments, match=cause):
        calculate(expression)


def test_the_deepest_nesting_fits_the_stack():
    assert calculate("abs(" * 50 + "1" + ")" * 50)["result"] == 1


@pytest.mark.parametrize(
    ("settings", "expression", "offered"),
    [
        ({"AllowFunctions": "false"}, "sqrt(4)", "none"),
        ({"AllowedFunctions": ["SIN", "log"]}, "cos(0)", "sin, log"),
        ({"AllowedFunctions": ["sin"]}, "√4", "sin"),
        ({"AllowedFunctions": []}, "lg(10)", "none"),
    ],
)
def test_functions_can_be_withheld(settings, expression, offered):
    with pytest.raises(InvalidArguments, match=f"not allowed.*Functions: {offered}"):
        calculate(expression, **settings)


def test_operators_need_no_functions():
    assert calculate("3! + 2^3 % 5 + pi/pi", AllowFunctions=False)["result"] == 10


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"AllowedFunctions": ["sin", "sine"]}, "no such function: sine"), ({"MaxDigits": 0}, "1")],
)
def test_bad_settings_are_refused(settings, cause):
    with pytest.raises(ValidationError, match=cause):
        CalculatorSettings.model_validate(settings)
