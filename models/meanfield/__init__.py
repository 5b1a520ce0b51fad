"""The mean-field victim, whose counts equal their expectations. It defines every planned figure."""
