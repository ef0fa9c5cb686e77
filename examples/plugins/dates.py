"""Plain functions, in a script that knows nothing of toolq."""

from datetime import date


def days_between(start: date, end: date) -> int:
    """Counts the days from one date to another."""
    return (end - start).days


def weekday(day: date) -> str:
    """Names the day of the week."""
    return day.strftime("%A")


def main():
    print(weekday(date.today()))


if __name__ == "__main__":
    main()
