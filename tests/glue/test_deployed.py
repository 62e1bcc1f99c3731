"""The program as it is deployed: the state machine starts each job, in a process of its own."""

import json
import shutil

import duckdb
import pytest
import yaml

from brewline.local import Emulator
from tests.conftest import PROJECT
from tests.e2e.conftest import Laptop
from tests.e2e.test_erase import ANN, holding
from tests.glue.harness import ROWS, connection
from tests.glue.servers import PASSWORD, USER, wait_until
from tests.iam.audit import audit, missing
from tests.iam.needs import Account
from tests.iam.policy import Policy

HEADER = "order_id,customer_id,district,amount,created_at\n"
SECRET = "arn:aws:secretsmanager:eu-west-1:123456789012:secret:rds/app-AbCdEf"
SOURCE = {"connection": "app", "table": "customers", "key": "id", "updated_at": "changed"}
# What Glue and Hadoop's S3 client do under the role, and the emulator does not.
BY_GLUE = [
    "unused: logs:*",
    "unused: s3:*Multipart*",
    "unused: s3:GetBucketLocation",
    # It writes to a temporary folder of the output, and moves files from there.
    *(f"unused: s3:{verb}Object on */scratch/output/?" for verb in ("Get", "Delete")),
    *(f"unused: s3:* on */{name}" for name in ("input", "output", "seen", "_code/crm", "_code/orders")),
]
# Glue reads the connection, and only a third good run has an old list of rows to delete.
FIRST_RUNS = ["unused: glue:GetConnection", "unused: s3:DeleteObject on */seen/?"]


@pytest.fixture
def laptop(tmp_path, monkeypatch):
    laptop = Laptop(tmp_path)
    monkeypatch.chdir(laptop.project)
    return laptop


def policy_and_needs(aws, role):
    (policy,) = [
        json.loads(each.inputs["policy"])
        for each in aws.resources()
        if each.type == "aws:iam/rolePolicy:RolePolicy" and each.inputs["role"].endswith(role)
    ]
    # Glue itself joins the VPC.
    policy["Statement"] = [each for each in policy["Statement"] if not each["Action"][0].startswith("ec2:")]
    account = Account("eu-west-1", "123456789012")
    needs = [need for call in aws.calls if (call.role or "").endswith(role) for need in account.needs(call)]
    assert needs
    return Policy(policy), needs


def write_sync(project, local, file):
    (project / "pipelines").mkdir(parents=True, exist_ok=True)
    (project / "pipelines" / "crm.yaml").write_text(yaml.safe_dump(file))
    (local / "secrets" / "rds").mkdir(parents=True)
    (local / "secrets" / "rds" / "app.json").write_text(json.dumps({"username": USER, "password": PASSWORD}))


def customers(server, database, *rows):
    server.reset()
    server.sql(
        database, f"CREATE TABLE customers (id int PRIMARY KEY, name varchar(9), changed {server.moment})"
    )
    for row in rows:
        server.sql(database, f"INSERT INTO customers VALUES {row}")


def test_a_merge_on_spark_sets_a_row_without_its_key_aside_by_itself(laptop):
    laptop.edit("pipelines/orders.yaml", "\ntable:\n", "\ntable:\n  mode: merge\n  key: [order_id]\n")
    rows = ["1,c1,north,1,", ",c2,north,2,", "2,c3,south,3,", "1,c1,north,4,"]
    laptop.put("orders/dt=2026-03-01/a.csv", HEADER + "\n".join(rows))
    laptop("run", "orders", exits=3)
    assert laptop.rows("SELECT order_id, amount FROM orders ORDER BY 1") == [["1", "4.00"], ["2", "3.00"]]
    assert laptop.rows("SELECT order_id, source_line FROM orders_history") == [["1", "2"]]
    [aside] = (laptop.local / "state/orders/v1/set-aside").iterdir()
    assert duckdb.read_parquet(str(aside)).select('line, "column"').fetchall() == [(3, "order_id")]


def test_an_erased_customer_stays_out_of_all_that_spark_reads_and_writes(laptop):
    laptop.put("orders/dt=2026-03-01/a.csv", f"{HEADER}1,{ANN},north,1,\n2,bob,north,2,\n")
    laptop("run", "orders")
    assert holding(laptop)
    laptop("erase", "orders", "--column", "customer_id", "--value", ANN, "--yes")
    assert holding(laptop) == []
    laptop.put("orders/dt=2026-03-02/b.csv", f"{HEADER}3,{ANN},north,3,\n4,bob,north,4,\n")
    assert "2 rows left out as erased" in laptop("replay", "orders", "--all").output
    assert laptop.rows("SELECT order_id FROM orders ORDER BY 1") == [["2"], ["4"]]
    assert holding(laptop) == []


def test_orders_from_the_command_line(laptop):
    laptop.put(
        "orders/dt=2026-03-01/a.csv",
        f"{HEADER}1,c1,north,10.50,2026-03-01 23:59:59.999\n2,c2,north,-1,\n3,c3,south,,\n",
    )
    laptop.put("orders/dt=2026-03-02/b.csv", f"{HEADER}4,c1,south,0,2026-03-02T08:00:00.001\n")
    laptop("run", "orders")
    assert laptop.rows("SELECT order_id, amount, CAST(created_at AS varchar), dt FROM orders ORDER BY 1") == [
        ["1", "10.50", "2026-03-01 23:59:59.999", "2026-03-01"],
        ["4", "0.00", "2026-03-02 08:00:00.001", "2026-03-02"],
    ]
    files = [duckdb.read_parquet(str(laptop.local / "curated" / path)) for path in laptop.table_files()]
    assert sorted(file.select("dt").fetchall() for file in files) == [[("2026-03-01",)], [("2026-03-02",)]]

    laptop.put("orders/dt=2026-03-01/a.csv", f"{HEADER}1,c1,north,-10.50,\n")
    laptop.edit("recipes/orders.py", "orders.amount", "orders.amont")
    assert "transform() failed at line 6: AttributeError" in laptop("run", "orders", exits=1).stderr
    laptop.edit("recipes/orders.py", "orders.amont", "orders.amount")
    laptop("run", "orders")
    assert laptop.rows("SELECT order_id FROM orders") == [["4"]]


def test_a_file_on_which_the_script_fails_is_set_aside(laptop):
    (laptop.project / "recipes" / "orders.py").write_text(
        "from pyspark.sql import functions as F\n\n\n"
        "def transform(orders):\n"
        "    return orders.where(F.assert_true(orders.amount < 100).isNull())\n"
    )
    laptop.put("orders/dt=2026-03-01/a.csv", f"{HEADER}1,c1,north,1,\n")
    laptop.put("orders/dt=2026-03-01/b.csv", f"{HEADER}2,c1,north,500,\n")
    assert "b.csv: the transform fails on it" in laptop("run", "orders", exits=3).output
    assert laptop.rows("SELECT order_id FROM orders") == [["1"]]


def test_orders_start_on_arrival_and_keep_within_their_policy(tmp_path):
    for path in ("pipelines/orders.yaml", "recipes/orders.py"):
        (tmp_path / path).parent.mkdir()
        shutil.copy(PROJECT / path, tmp_path / path)
    with Emulator() as aws:
        config = {
            "brewline:project_folder": str(tmp_path),
            "brewline:pipelines": {"orders": {"on_arrival": True}},
        }
        outputs = aws.deploy(PROJECT, config)
        aws.client("s3").put_object(
            Bucket=outputs["buckets"]["raw"], Key="orders/dt=2026-03-01/a.csv", Body=f"{HEADER}1,c,d,1,\n"
        )
        (execution,) = aws.deliver_events()
        assert json.loads(aws.wait(execution)["output"])["counts"]["rows_loaded"] == 1
        assert audit(*policy_and_needs(aws, "orders-spark"), BY_GLUE) == []


def test_a_sync_survives_being_killed_in_its_transaction(tmp_path, postgresql, mariadb):
    project, local = tmp_path / "project", tmp_path / "local"
    write_sync(
        project,
        local,
        {"source": {"database": SOURCE}, "target": {"connection": "warehouse", "table": "customers"}},
    )
    customers(mariadb, "app", "(1, 'Ann', '2026-03-01 10:00:00.000001')")
    customers(postgresql, "warehouse")
    network = {
        "vpc_id": "vpc-1",
        "subnet_id": "subnet-1",
        "availability_zone": "eu-west-1a",
        "secrets_endpoint": True,
    }
    connections = {
        "app": connection(mariadb, "app", SECRET, network=network, crawl={}),
        "warehouse": connection(postgresql, "warehouse", SECRET),
    }
    with Emulator(local) as aws:
        outputs = aws.deploy(
            PROJECT, {"brewline:project_folder": str(project), "brewline:connections": connections}
        )
        arn = outputs["pipelines"]["crm"]["state_machine_arn"]
        assert aws.wait(aws.fire_schedule("crm-schedule"))["status"] == "SUCCEEDED"

        mariadb.sql(
            "app", "UPDATE customers SET name = 'Anna'; INSERT INTO customers VALUES (2, 'Bob', NULL)"
        )
        # The job stops at its last write, with the rows already merged.
        blocker = postgresql.session("warehouse", "BEGIN; LOCK brewline_positions IN SHARE MODE")
        execution = aws.start(arn)
        wait_until(lambda: postgresql.sql("warehouse", "SELECT 1 FROM pg_locks WHERE NOT granted"))
        aws.client("stepfunctions").stop_execution(executionArn=execution)
        glue = aws.client("glue")
        wait_until(
            lambda: glue.get_job_runs(JobName="brewline-local-crm")["JobRuns"][0]["JobRunState"] == "STOPPED"
        )
        blocker.commit()
        assert postgresql.sql("warehouse", ROWS) == [("1", "Ann")]

        assert json.loads(aws.run(arn, {"wait": True})["output"])["counts"]["rows_loaded"] == 2
        assert postgresql.sql("warehouse", ROWS) == [("1", "Anna"), ("2", "Bob")]

        assert audit(*policy_and_needs(aws, "crm-spark"), [*BY_GLUE, *FIRST_RUNS]) == []
        for role in ("crm-plan", "crm-cleanup", "crm-states"):
            assert missing(*policy_and_needs(aws, role)) == []
        stored = b"".join(
            path.read_bytes() for path in local.rglob("*") if path.is_file() and "secrets" not in path.parts
        )
        assert b"main.py" in stored
        for text in (stored.decode("latin-1"), repr(aws.resources()), repr(aws.calls)):
            assert PASSWORD[:6] not in text and USER not in text


def test_landed_rows_reach_a_file_pipeline_once(laptop, postgresql):
    write_sync(laptop.project, laptop.local, {"source": {"database": {**SOURCE, "land_in": "crm/"}}})
    files = {
        "source": {
            "path": "crm/<.*>.parquet",
            "columns": {"id": "int", "name": "string", "changed": "timestamp"},
        }
    }
    (laptop.project / "pipelines" / "history.yaml").write_text(yaml.safe_dump(files))
    (laptop.project / "ca.pem").write_text((postgresql.folder / "ca.pem").read_text())
    verified = {"tls": "verify", "ca_bundle": "ca.pem"}
    config = {"brewline:connections": {"app": connection(postgresql, "app", SECRET, **verified)}}
    (laptop.project / "Pulumi.local.yaml").write_text(yaml.safe_dump({"config": config}))
    customers(postgresql, "app", "(1, 'Ann', '2026-03-01 10:00:00')", "(2, 'Bob', '2026-03-01 10:00:00')")
    laptop("run", "crm")
    postgresql.sql("app", "UPDATE customers SET name = 'Rob', changed = '2026-03-01 10:30:00' WHERE id = 2")
    laptop("run", "crm")
    laptop("run", "history")
    assert laptop.rows("SELECT id, name, minute(changed) FROM history ORDER BY 1, 3") == [
        ["1", "Ann", "0"],
        ["2", "Bob", "0"],
        ["2", "Rob", "30"],
    ]
    assert "crm" in laptop("status", "crm").stdout


def test_a_snapshot_reaches_a_file_pipeline_without_what_a_larger_one_left(laptop, postgresql):
    source = {"connection": "app", "table": "customers", "mode": "full", "land_in": "crm/"}
    write_sync(laptop.project, laptop.local, {"source": {"database": source}})
    files = {"source": {"path": "crm/", "columns": {"id": "int"}}, "table": {"mode": "replace"}}
    (laptop.project / "pipelines" / "copy.yaml").write_text(yaml.safe_dump(files))
    config = {"brewline:connections": {"app": connection(postgresql, "app", SECRET)}}
    (laptop.project / "Pulumi.local.yaml").write_text(yaml.safe_dump({"config": config}))
    customers(postgresql, "app", "(1, 'Ann', '2026-03-01 10:00:00')")
    laptop.put("crm/snapshot-00001.parquet", "id\n7\n")
    laptop("run", "crm")
    laptop("run", "copy")
    assert laptop.rows("SELECT id FROM copy") == [["1"]]
