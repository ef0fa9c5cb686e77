"""`tool_definition`: a parameter without a default is required."""


def monthly_payment(params):
    amount, months, rate = params["amount"], params["months"], params["percent"] / 100 / 12
    if months < 1:
        return {"success": False, "message": "A loan runs for one month at least."}
    payment = amount * rate / (1 - (1 + rate) ** -months) if rate else amount / months
    return {"success": True, "data": round(payment, 2), "message": "Due each month."}


tool_definition = {
    "name": "LoanPayment",
    "description": "Gives the fixed monthly payment that pays off a loan.",
    "parameters": {
        "amount": {"type": "number", "description": "The sum borrowed."},
        "percent": {"type": "number", "description": "The yearly interest rate."},
        "months": {"type": "integer", "description": "How long it runs.", "default": 12},
    },
    "execute": monthly_payment,
}
