from datetime import date, timedelta

due = date(2025, 3, 14) + timedelta(days=45)
print(f"Payment is due on {due:%A, %d %B %Y}")
