from toolq import ToolError, tool


@tool
async def stock(item: str) -> dict:
    """Tells how many of an item are in stock."""
    if "teapot" not in item.lower():
        raise ToolError("We sell only teapots.")
    return {"count": 12}


@tool
async def refund(order: int) -> str:
    """Pays an order back."""
    return f"Order {order} is refunded."
