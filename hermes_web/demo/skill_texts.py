"""The text of the demo's skills, by path below skills/."""

from skills import header

_SKILLS = {
    "devops/deploy-orchard-api": (
        "Release orchard-api to staging, then to production.",
        """# Deploy orchard-api

## When to use

The user asks to release, ship or roll back orchard-api.

## Steps

1. Check that last night's backup finished: `scripts/check_backup.sh`.
2. Run the tests with `make test`.
3. Apply the migrations on staging.
4. Tag the commit and push the tag.
5. Watch the error rate for ten minutes.

## Pitfalls

- Sensors buffer readings for only 30 minutes. Keep any downtime shorter.
- If a migration fails, follow [the rollback notes](references/rollback.md).

## Verification

`/healthz` answers 200, and a new reading arrives within ten minutes.
""",
    ),
    "devops/restore-database": (
        "Restore the readings database from a nightly backup.",
        "# Restore the database\n\n1. Stop the MQTT consumer.\n2. Run `pg_restore` into a new database.\n"
        "3. Compare the row counts, then switch over.\n",
    ),
    "devops/rotate-broker-certificate": (
        "Renew the TLS certificate of the MQTT broker.",
        "# Renew the certificate\n\n1. Request it a week early.\n2. Reload the broker; never restart it.\n"
        "3. Confirm that every sensor reconnected.\n",
    ),
    "greenhouse/frost-alert": (
        "Check the frost forecast and warn the night crew before dusk.",
        "# Frost alert\n\n1. Fetch tonight's forecast minimum for each greenhouse.\n"
        "2. Below 3 °C, warn the night crew before dusk.\n3. Confirm that heaters and vents respond.\n",
    ),
    "greenhouse/frost-warning": (
        "Warn the night crew when the forecast shows frost.",
        "# Frost warning\n\n1. Fetch the forecast minimum for tonight.\n"
        "2. If frost is likely, warn the night crew before dusk.\n3. Test the heaters and close the vents.\n",
    ),
    "greenhouse/calibrate-sensors": (
        "Calibrate humidity probes against the salt reference.",
        "# Calibrate probes\n\n1. Seal the probe in the salt jar for six hours.\n"
        "2. Note its offset from 75%.\n",
    ),
    "greenhouse/seed-order": (
        "Work out the spring seed order from last year's yields.",
        "# Seed order\n\n1. Total the yield of each variety.\n2. Add a tenth for poor germination.\n",
    ),
    "greenhouse/irrigation-test": (
        "Run the valve test of the irrigation controller.",
        "# Valve test\n\n1. Open each valve for one minute.\n2. Compare the flow meter with the plan.\n",
    ),
    "writing/greenhouse-notes": (
        "为公众号「温室笔记」起草每周文章。",
        "# 温室笔记\n\n## 何时使用\n\n每周三更新之前。\n\n## 步骤\n\n1. 从本周的传感器数据里挑一个变化。\n"
        "2. 用一张图讲清楚原因。\n3. 控制在一千五百字以内，不用感叹号。\n",
    ),
    "writing/supplier-email": (
        "Draft a short, polite email to a supplier.",
        "# Supplier email\n\n1. Put the order number in the subject.\n2. Ask for one thing, with a date.\n",
    ),
    "research/paper-digest": (
        "Summarise a research paper in five sentences.",
        "# Paper digest\n\n1. State the question.\n2. Give the method and the sample size.\n"
        "3. Quote the result.\n",
    ),
    "data/csv-charts": (
        "Draw a chart from a CSV file.",
        "# Charts\n\n1. Look at the columns and their units.\n2. Use lines for time and bars for groups.\n",
    ),
}
_OTHER_FILES = {
    "devops/deploy-orchard-api/references/rollback.md": "# Rolling back\n\n1. Check out the previous tag.\n"
    "2. Reverse the last migration.\n3. Tell the night crew.\n",
    "devops/deploy-orchard-api/scripts/check_backup.sh": "#!/bin/sh\n"
    "find /srv/backups -name '*.dump' -mtime -1 | grep -q .\n",
    "harvest-log.md": "# Harvest log\n\nRecord each crate's weight and bed on the day it is picked.\n",
}


def files_of(path: str) -> dict[str, str]:
    files = {name: text for name, text in _OTHER_FILES.items() if name.startswith(path)}
    if path in _SKILLS:
        files[f"{path}/SKILL.md"] = header.compose(path.rpartition("/")[2], *_SKILLS[path])
    return files
