"""The background worker, which advances judge runs and does the periodic chores."""
