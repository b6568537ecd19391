BEGIN TRANSACTION;
CREATE TABLE application_versions (
    version_id TEXT NOT NULL PRIMARY KEY,
    version_name TEXT NOT NULL UNIQUE,
    version_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    created_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
, "application_name" TEXT DEFAULT NULL);
INSERT INTO "application_versions" VALUES('2d45db74-eb9a-4380-acaa-8fa56014bf83','1',1798234028000,1798234028000,'sayso');
CREATE TABLE dbos_migrations (version INTEGER NOT NULL PRIMARY KEY);
INSERT INTO "dbos_migrations" VALUES(142);
CREATE TABLE "durable_object_state" (
    "application_name" TEXT NOT NULL,
    "object_name" TEXT NOT NULL,
    "object_id" TEXT NOT NULL,
    "key" TEXT NOT NULL,
    "value" TEXT NOT NULL,
    "serialization" TEXT,
    "updated_at" INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    PRIMARY KEY ("application_name", "object_name", "object_id", "key")
);
CREATE TABLE "external_objects" (
    "object_key" TEXT NOT NULL,
    "store_id" TEXT NOT NULL,
    "workflow_uuid" TEXT NOT NULL,
    "created_at" INTEGER NOT NULL,
    PRIMARY KEY ("store_id", "object_key")
);
CREATE TABLE notifications (
    message_uuid TEXT NOT NULL DEFAULT (hex(randomblob(16))) PRIMARY KEY,
    destination_uuid TEXT NOT NULL,
    topic TEXT,
    message TEXT NOT NULL,
    created_at_epoch_ms INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000), "serialization" TEXT DEFAULT NULL, "consumed" BOOLEAN NOT NULL DEFAULT FALSE, consumed_by_function_id INTEGER,
    FOREIGN KEY (destination_uuid) REFERENCES workflow_status(workflow_uuid) 
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE "operation_outputs" (
    workflow_uuid TEXT NOT NULL,
    function_id INTEGER NOT NULL,
    function_name TEXT NOT NULL DEFAULT '',
    output TEXT,
    error TEXT,
    child_workflow_id TEXT,
    started_at_epoch_ms INTEGER,
    completed_at_epoch_ms INTEGER,
    serialization TEXT,
    application_name TEXT DEFAULT NULL,
    retention_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    PRIMARY KEY (workflow_uuid, function_id)
);
INSERT INTO "operation_outputs" VALUES('000000000001:console:chat:03cb14f41571d2febba1b4ec',1,'begin','"finish"',NULL,NULL,1798234030220,1798234031296,'portable_json','sayso',1798234031000);
INSERT INTO "operation_outputs" VALUES('000000000001:console:chat:03cb14f41571d2febba1b4ec',2,'finish','"done"',NULL,NULL,1798234031332,1798234032076,'portable_json','sayso',1798234032000);
INSERT INTO "operation_outputs" VALUES('000000000002:console:chat:f545d4bd7c6f03a302068dfb',1,'begin','"act"',NULL,NULL,1798234033621,1798234034255,'portable_json','sayso',1798234034000);
INSERT INTO "operation_outputs" VALUES('000000000002:console:chat:f545d4bd7c6f03a302068dfb',2,'act','"finish"',NULL,NULL,1798234034352,1798234044638,'portable_json','sayso',1798234044000);
INSERT INTO "operation_outputs" VALUES('000000000002:console:chat:f545d4bd7c6f03a302068dfb',3,'finish','"done"',NULL,NULL,1798234044759,1798234046639,'portable_json','sayso',1798234046000);
INSERT INTO "operation_outputs" VALUES('000000000003:console:chat:81ba10ab1d5bd9c8084e642a',1,'begin','"act"',NULL,NULL,1798234047272,1798234047568,'portable_json','sayso',1798234047000);
INSERT INTO "operation_outputs" VALUES('000000000003:console:chat:81ba10ab1d5bd9c8084e642a',2,'act','"respond"',NULL,NULL,1798234047626,1798234055731,'portable_json','sayso',1798234055000);
CREATE TABLE queues (
    queue_id TEXT PRIMARY KEY DEFAULT (hex(randomblob(16))),
    name TEXT NOT NULL UNIQUE,
    concurrency INTEGER,
    worker_concurrency INTEGER,
    rate_limit_max INTEGER,
    rate_limit_period_sec REAL,
    priority_enabled BOOLEAN NOT NULL DEFAULT FALSE,
    partition_queue BOOLEAN NOT NULL DEFAULT FALSE,
    polling_interval_sec REAL NOT NULL DEFAULT 1.0,
    created_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    updated_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
, "application_name" TEXT DEFAULT NULL, "partition_concurrency" INTEGER DEFAULT NULL, "partition_worker_concurrency" INTEGER DEFAULT NULL, "partition_rate_limit_max" INTEGER DEFAULT NULL, "partition_rate_limit_period_sec" REAL DEFAULT NULL);
INSERT INTO "queues" VALUES('5F3F1D0EDBFE4A4289BB36426768703B','turns',NULL,NULL,NULL,NULL,1,1,1.0,1798234028000,1798234028499,'sayso',1,NULL,NULL,NULL);
CREATE TABLE streams (
    workflow_uuid TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    "offset" INTEGER NOT NULL, function_id INTEGER NOT NULL DEFAULT 0, "serialization" TEXT DEFAULT NULL,
    PRIMARY KEY (workflow_uuid, key, "offset"),
    FOREIGN KEY (workflow_uuid) REFERENCES workflow_status(workflow_uuid) 
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE workflow_events (
    workflow_uuid TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL, "serialization" TEXT DEFAULT NULL,
    PRIMARY KEY (workflow_uuid, key),
    FOREIGN KEY (workflow_uuid) REFERENCES workflow_status(workflow_uuid) 
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE workflow_events_history (
    workflow_uuid TEXT NOT NULL,
    function_id INTEGER NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL, "serialization" TEXT DEFAULT NULL,
    PRIMARY KEY (workflow_uuid, function_id, key),
    FOREIGN KEY (workflow_uuid) REFERENCES workflow_status(workflow_uuid)
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE workflow_input (
    workflow_uuid TEXT NOT NULL PRIMARY KEY,
    inputs TEXT,
    retention_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
);
INSERT INTO "workflow_input" VALUES('000000000001:console:chat:03cb14f41571d2febba1b4ec','{"namedArgs":{},"positionalArgs":[1,"console:chat:03cb14f41571d2febba1b4ec",false]}',1798234029000);
INSERT INTO "workflow_input" VALUES('000000000002:console:chat:f545d4bd7c6f03a302068dfb','{"namedArgs":{},"positionalArgs":[2,"console:chat:f545d4bd7c6f03a302068dfb",false]}',1798234033000);
INSERT INTO "workflow_input" VALUES('000000000003:console:chat:81ba10ab1d5bd9c8084e642a','{"namedArgs":{},"positionalArgs":[3,"console:chat:81ba10ab1d5bd9c8084e642a",false]}',1798234047000);
INSERT INTO "workflow_input" VALUES('000000000004:console:chat:ecd748401cadacd204f3a519','{"namedArgs":{},"positionalArgs":[4,"console:chat:ecd748401cadacd204f3a519",false]}',1798234057000);
INSERT INTO "workflow_input" VALUES('000000000005:console:chat:ecd748401cadacd204f3a519','{"namedArgs":{},"positionalArgs":[5,"console:chat:ecd748401cadacd204f3a519",false]}',1798234058000);
INSERT INTO "workflow_input" VALUES('000000000006:slack:C0T6777D610:1798234058.860369','{"namedArgs":{},"positionalArgs":[6,"slack:C0T6777D610:1798234058.860369",false]}',1798234059000);
CREATE TABLE workflow_output (
    workflow_uuid TEXT NOT NULL PRIMARY KEY,
    output TEXT,
    error TEXT,
    retention_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
);
INSERT INTO "workflow_output" VALUES('000000000001:console:chat:03cb14f41571d2febba1b4ec','null',NULL,1798234032000);
INSERT INTO "workflow_output" VALUES('000000000002:console:chat:f545d4bd7c6f03a302068dfb','null',NULL,1798234046000);
CREATE TABLE workflow_schedules (
    schedule_id TEXT PRIMARY KEY,
    schedule_name TEXT NOT NULL UNIQUE,
    workflow_name TEXT NOT NULL,
    workflow_class_name TEXT,
    schedule TEXT NOT NULL,
    status TEXT NOT NULL DEFAULT 'ACTIVE',
    context TEXT NOT NULL
, "last_fired_at" TEXT DEFAULT NULL, "automatic_backfill" BOOLEAN NOT NULL DEFAULT FALSE, "cron_timezone" TEXT DEFAULT NULL, "queue_name" TEXT DEFAULT NULL, "application_name" TEXT DEFAULT NULL, "object_name" TEXT DEFAULT NULL, "object_id" TEXT DEFAULT NULL, "queue_partition_key" TEXT DEFAULT NULL);
CREATE TABLE workflow_status (
    workflow_uuid TEXT PRIMARY KEY,
    status TEXT,
    name TEXT,
    authenticated_user TEXT,
    assumed_role TEXT,
    authenticated_roles TEXT,
    request TEXT,
    output TEXT,
    error TEXT,
    executor_id TEXT,
    created_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    updated_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    application_version TEXT,
    application_id TEXT,
    class_name TEXT DEFAULT NULL,
    config_name TEXT DEFAULT NULL,
    recovery_attempts INTEGER DEFAULT 0,
    queue_name TEXT,
    workflow_timeout_ms INTEGER,
    workflow_deadline_epoch_ms INTEGER,
    inputs TEXT,
    started_at_epoch_ms INTEGER,
    deduplication_id TEXT,
    priority INTEGER NOT NULL DEFAULT 0
, queue_partition_key TEXT, forked_from TEXT, "owner_xid" TEXT DEFAULT NULL, "parent_workflow_id" TEXT DEFAULT NULL, "serialization" TEXT DEFAULT NULL, "delay_until_epoch_ms" BIGINT DEFAULT NULL, "was_forked_from" BOOLEAN NOT NULL DEFAULT FALSE, "rate_limited" BOOLEAN NOT NULL DEFAULT FALSE, "completed_at" BIGINT, "attributes" TEXT, "schedule_name" TEXT, "debounce_deadline_epoch_ms" BIGINT DEFAULT NULL, "is_debounced" BOOLEAN NOT NULL DEFAULT FALSE, "application_name" TEXT DEFAULT NULL, "creator_xid" TEXT DEFAULT NULL, "suspend_key" TEXT DEFAULT NULL, "archive_pending" BOOLEAN DEFAULT NULL, "result_waiter_ids" TEXT DEFAULT NULL, "object_name" TEXT DEFAULT NULL, "object_id" TEXT DEFAULT NULL);
INSERT INTO "workflow_status" VALUES('000000000001:console:chat:03cb14f41571d2febba1b4ec','SUCCESS','turn',NULL,NULL,NULL,NULL,NULL,NULL,'local',1798234029000,1798234032000,'1','',NULL,NULL,1,'turns',NULL,NULL,NULL,1798234030000,NULL,0,'console:chat:03cb14f41571d2febba1b4ec',NULL,NULL,NULL,'portable_json',NULL,0,0,1798234032000,'null',NULL,NULL,0,'sayso','973c6976-97c7-47c4-9610-4a56bd0b150b',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('000000000002:console:chat:f545d4bd7c6f03a302068dfb','SUCCESS','turn',NULL,NULL,NULL,NULL,NULL,NULL,'local',1798234033000,1798234046000,'1','',NULL,NULL,1,'turns',NULL,NULL,NULL,1798234033000,NULL,0,'console:chat:f545d4bd7c6f03a302068dfb',NULL,NULL,NULL,'portable_json',NULL,0,0,1798234046000,'null',NULL,NULL,0,'sayso','a373f8d6-048f-435c-9333-34b7f9f681c3',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('000000000003:console:chat:81ba10ab1d5bd9c8084e642a','PENDING','turn',NULL,NULL,NULL,NULL,NULL,NULL,'local',1798234047000,1798234047000,'1','',NULL,NULL,1,'turns',NULL,NULL,NULL,1798234047000,NULL,0,'console:chat:81ba10ab1d5bd9c8084e642a',NULL,'b10b1cc8-68a6-420f-8619-4c6ada3b89cb',NULL,'portable_json',NULL,0,0,NULL,'null',NULL,NULL,0,'sayso','7f7a2c5a-7a6c-4526-a87b-2cb574d7129b',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('000000000004:console:chat:ecd748401cadacd204f3a519','PENDING','turn',NULL,NULL,NULL,NULL,NULL,NULL,'local',1798234057000,1798234057000,'1','',NULL,NULL,1,'turns',NULL,NULL,NULL,1798234057000,NULL,0,'console:chat:ecd748401cadacd204f3a519',NULL,'fdf2ecc6-e195-4960-b57a-803a94268231',NULL,'portable_json',NULL,0,0,NULL,'null',NULL,NULL,0,'sayso','d6238310-df46-4fe7-938b-fc1cd88b52d0',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('000000000005:console:chat:ecd748401cadacd204f3a519','ENQUEUED','turn',NULL,NULL,NULL,NULL,NULL,NULL,'local',1798234058000,1798234058000,'1','',NULL,NULL,0,'turns',NULL,NULL,NULL,NULL,NULL,0,'console:chat:ecd748401cadacd204f3a519',NULL,NULL,NULL,'portable_json',NULL,0,0,NULL,'null',NULL,NULL,0,'sayso','84cab84c-13f6-48a4-96e4-576ebf90f88a',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('000000000006:slack:C0T6777D610:1798234058.860369','PENDING','turn',NULL,NULL,NULL,NULL,NULL,NULL,'local',1798234059000,1798234059000,'1','',NULL,NULL,1,'turns',NULL,NULL,NULL,1798234059000,NULL,0,'slack:C0T6777D610:1798234058.860369',NULL,'700d893b-388c-4c15-bb77-db2b0b8507c3',NULL,'portable_json',NULL,0,0,NULL,'null',NULL,NULL,0,'sayso','72d9e2cc-e41d-472d-b2b1-09936916cb32',NULL,NULL,NULL,NULL,NULL);
CREATE INDEX workflow_status_created_at_index ON workflow_status (created_at);
CREATE INDEX idx_workflow_topic ON notifications (destination_uuid, topic);
CREATE INDEX "idx_workflow_status_delayed" ON "workflow_status" ("delay_until_epoch_ms") WHERE status = 'DELAYED';
CREATE INDEX "idx_workflow_status_forked_from" ON "workflow_status" ("forked_from") WHERE "forked_from" IS NOT NULL;
CREATE INDEX "idx_workflow_status_parent_workflow_id" ON "workflow_status" ("parent_workflow_id") WHERE "parent_workflow_id" IS NOT NULL;
CREATE UNIQUE INDEX "uq_workflow_status_dedup_id" ON "workflow_status" ("queue_name", "deduplication_id") WHERE "deduplication_id" IS NOT NULL;
CREATE INDEX "idx_workflow_status_pending" ON "workflow_status" ("created_at") WHERE "status" = 'PENDING';
CREATE INDEX "idx_workflow_status_failed" ON "workflow_status" ("status", "created_at") WHERE "status" IN ('ERROR', 'CANCELLED', 'MAX_RECOVERY_ATTEMPTS_EXCEEDED');
CREATE INDEX "idx_workflow_status_rate_limited" ON "workflow_status" ("queue_name", "started_at_epoch_ms") WHERE "rate_limited" = TRUE;
CREATE INDEX "idx_workflow_status_completed_at" ON "workflow_status" ("completed_at") WHERE "completed_at" IS NOT NULL;
CREATE INDEX "idx_workflow_status_started_at" ON "workflow_status" ("started_at_epoch_ms") WHERE "started_at_epoch_ms" IS NOT NULL;
CREATE INDEX "idx_workflow_status_schedule_name" ON "workflow_status" ("schedule_name") WHERE "schedule_name" IS NOT NULL;
CREATE UNIQUE INDEX "uq_application_versions_owner_version"
    ON application_versions ("application_name", "version_name")
    WHERE "application_name" IS NOT NULL;
CREATE UNIQUE INDEX "uq_application_versions_unclaimed_version"
    ON application_versions ("version_name")
    WHERE "application_name" IS NULL;
CREATE INDEX idx_workflow_input_retention
    ON workflow_input (retention_timestamp);
CREATE INDEX idx_workflow_output_retention
    ON workflow_output (retention_timestamp);
CREATE INDEX idx_operation_outputs_retention
    ON operation_outputs (retention_timestamp);
CREATE INDEX "idx_workflow_status_in_flight_v2" ON "workflow_status" ("queue_name", "status", "priority", "created_at", "application_name") WHERE "status" IN ('ENQUEUED', 'PENDING');
CREATE INDEX "idx_workflow_status_partition_dequeue_v3" ON "workflow_status" ("queue_name", "status", "queue_partition_key", "priority", "created_at", "workflow_uuid", "application_name") WHERE "status" IN ('ENQUEUED', 'PENDING') AND "queue_partition_key" IS NOT NULL;
CREATE INDEX "idx_operation_outputs_completed_at_function_name_v2" ON "operation_outputs" ("completed_at_epoch_ms", "function_name", "application_name");
CREATE INDEX "idx_application_versions_timestamp" ON "application_versions" ("version_timestamp" DESC);
CREATE INDEX "idx_application_versions_owner_timestamp" ON "application_versions" ("application_name", "version_timestamp" DESC);
CREATE INDEX "idx_workflow_status_suspended" ON "workflow_status" ("delay_until_epoch_ms") WHERE "status" = 'SUSPENDED';
CREATE INDEX "idx_workflow_status_deadline_v2" ON "workflow_status" ("workflow_deadline_epoch_ms") WHERE "status" IN ('ENQUEUED', 'PENDING', 'DELAYED', 'SUSPENDED') AND "workflow_deadline_epoch_ms" IS NOT NULL;
CREATE INDEX "idx_external_objects_store_created_at" ON "external_objects" ("store_id", "created_at");
CREATE INDEX "idx_workflow_status_archive_pending" ON "workflow_status" ("application_name", "completed_at", "workflow_uuid") WHERE "archive_pending" IS TRUE;
CREATE INDEX "idx_workflow_status_object" ON "workflow_status" ("object_name", "created_at", "application_name") WHERE "object_name" IS NOT NULL;
CREATE INDEX "idx_workflow_status_object_id" ON "workflow_status" ("object_id", "created_at", "application_name") WHERE "object_id" IS NOT NULL;
COMMIT;
