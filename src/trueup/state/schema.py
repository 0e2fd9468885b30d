"""The format of the state. Its version is the number of migrations that have run; only ever append."""

MIGRATIONS: list[list[str]] = [
    [
        "CREATE TABLE settings (name TEXT PRIMARY KEY, value BLOB NOT NULL)",
        "CREATE TABLE stacks (id TEXT PRIMARY KEY, name TEXT NOT NULL UNIQUE, body BLOB NOT NULL)",
        """CREATE TABLE resources (stack TEXT NOT NULL REFERENCES stacks ON DELETE CASCADE,
            position INTEGER NOT NULL, body BLOB NOT NULL, PRIMARY KEY (stack, position))""",
        """CREATE TABLE objects (stack TEXT NOT NULL REFERENCES stacks ON DELETE CASCADE,
            token TEXT NOT NULL, body BLOB NOT NULL, PRIMARY KEY (stack, token))""",
        """CREATE TABLE journal (stack TEXT NOT NULL REFERENCES stacks ON DELETE CASCADE,
            position INTEGER PRIMARY KEY, body BLOB NOT NULL)""",
        "CREATE INDEX journal_by_stack ON journal (stack, position)",
        """CREATE TABLE revisions (stack TEXT NOT NULL REFERENCES stacks ON DELETE CASCADE,
            number INTEGER NOT NULL, body BLOB NOT NULL, inputs BLOB NOT NULL, PRIMARY KEY (stack, number))""",
    ],
]

APPLICATION_ID = 0x74727570
SEALED_COLUMNS = [
    ("stacks", "body"),
    ("resources", "body"),
    ("objects", "body"),
    ("journal", "body"),
    ("revisions", "body"),
    ("revisions", "inputs"),
]
