"""Step 2: from the sources' blocks to checked windows."""
