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
    [
        "ALTER TABLE stacks ADD COLUMN space TEXT NOT NULL DEFAULT ''",
        """CREATE TABLE documents (position INTEGER PRIMARY KEY, family TEXT NOT NULL, id TEXT NOT NULL,
            project TEXT NOT NULL, parent TEXT NOT NULL, body BLOB NOT NULL, UNIQUE (family, id))""",
        "CREATE INDEX documents_by_project ON documents (family, project)",
        "CREATE INDEX documents_by_parent ON documents (parent, family)",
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
    ("documents", "body"),
]
