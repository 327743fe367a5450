from tests.inventory.conftest import postgres, postgres_authority, sql, table

__all__ = ["postgres", "postgres_authority", "sql", "table"]
