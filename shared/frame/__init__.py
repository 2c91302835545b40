"""The frame solver: from a site's drawing to its modes and its response."""
