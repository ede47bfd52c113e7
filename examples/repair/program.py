DAYS_BEFORE = [0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334]


def day_number(year, month, day):
    past = year - 1
    # Every fourth year has a leap day, except for three centuries in four.
    leap_days = past // 4 - year // 100 + past // 400
    if month > 2 and year % 4 == 0 and (year % 100 != 0 or year % 400 == 0):
        leap_days += 1
    return 365 * past + leap_days + DAYS_BEFORE[month - 1] + day
