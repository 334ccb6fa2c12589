"""The five views, and the pages that open above them."""
