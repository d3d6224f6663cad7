from decimal import ROUND_HALF_UP, Decimal

loan, rate, months = Decimal(200_000), Decimal("0.06") / 12, 360
instalment = loan * rate / (1 - (1 + rate) ** -months)
print(f"Monthly instalment: {instalment.quantize(Decimal('0.01'), ROUND_HALF_UP):,}")
