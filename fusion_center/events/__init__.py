"""Events and modes on the hub: one event from many reports, and the answer that follows a strong one."""
