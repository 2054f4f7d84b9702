"""delta-rs for the tests: `read TABLE OUT.parquet [WHERE]` or `append TABLE FIRST_ID COMMITS`."""
import os
import sys

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import CommitProperties, DeltaTable, QueryBuilder, write_deltalake


def read(table, out, where="true"):
    rows = QueryBuilder().register("t", DeltaTable(table)).execute(f"SELECT * FROM t WHERE {where}")
    pq.write_table(pa.table(rows.read_all()), out)


def append(table, first, commits):
    patient = CommitProperties(max_commit_retries=1000)
    for value in range(int(first), int(first) + int(commits)):
        rows = pa.table({"id": pa.array([value], pa.int64()), "p": pa.array([value % 3], pa.int32())})
        write_deltalake(table, rows, mode="append", commit_properties=patient)


{"read": read, "append": append}[sys.argv[1]](*sys.argv[2:])
os._exit(0)  # The interpreter's teardown can abort on delta-rs's worker threads.
