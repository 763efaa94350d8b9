"""`systems check`: whether a system keeps the Memory contract."""
