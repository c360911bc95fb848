"""The offline tools, which a running agent never imports."""
