"""The default number of workers, under the files that Linux shows for control groups."""

import pytest

from trajeval.core.cores import available_cores, cpu_quota

V2 = "30 25 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate"
V1 = "37 36 0:33 {top} /sys/fs/cgroup/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct"
CPUSET = "39 36 0:35 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset"
DISK = "22 1 254:0 / / rw,relatime - ext4 /dev/vda rw"


def version_1(quota, folder="cpu,cpuacct"):
    return {f"{folder}/cpu.cfs_quota_us": quota, f"{folder}/cpu.cfs_period_us": 100000}


def machine(root, groups, mounts, files):
    files = {f"sys/fs/cgroup/{name}": content for name, content in files.items()}
    files |= {"proc/self/cgroup": groups, "proc/self/mountinfo": "\n".join([DISK, *mounts])}
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{content}\n")
    return str(root)


CASES = {
    "docker": ("0::/", [V2], {"cpu.max": "400000 100000"}, 4),
    "a fraction": ("0::/", [V2], {"cpu.max": "125000 50000"}, 3),
    "less than a core": ("0::/", [V2], {"cpu.max": "10000 100000"}, 1),
    "no quota": ("0::/", [V2], {"cpu.max": "max 100000"}, None),
    "a parent's": ("0::/a/b", [V2], {"a/b/cpu.max": "max 100000", "a/cpu.max": "200000 100000"}, 2),
    "the lowest": ("0::/a/b", [V2], {"a/b/cpu.max": "300000 100000", "a/cpu.max": "800000 100000"}, 3),
    "a sibling's": ("0::/a/b", [V2], {"a/c/cpu.max": "100000 100000"}, None),
    "damaged": ("0::/a", [V2], {"a/cpu.max": "", "cpu.max": "100000 0"}, None),
    "version 1": ("4:cpu,cpuacct:/a:b", [V1.format(top="/")], version_1(150000, "cpu,cpuacct/a:b"), 2),
    "version 1, a parent's": ("4:cpu,cpuacct:/a/b", [V1.format(top="/")], version_1(500000), 5),
    "version 1, no quota": ("4:cpu,cpuacct:/", [V1.format(top="/")], version_1(-1), None),
    "version 1, docker": ("4:cpu,cpuacct:/docker/1f", [V1.format(top="/docker/1f")], version_1(200000), 2),
    "another's branch": ("4:cpu,cpuacct:/docker/1f", [V1.format(top="/docker/2e")], version_1(200000), None),
    "both": ("5:cpuset:/x\n4:cpu,cpuacct:/\n0::/", [CPUSET, V1.format(top="/"), V2], version_1(300000), 3),
    "unreadable": ("what", [V2], {"cpu.max": "100000 100000"}, None),
}


@pytest.mark.parametrize(("groups", "mounts", "files", "cores"), CASES.values(), ids=CASES)
def test_the_quota_is_the_lowest_above_the_process(tmp_path, groups, mounts, files, cores):
    assert cpu_quota(machine(tmp_path, groups, mounts, files)) == cores


def test_a_quota_can_only_lower_the_cores(tmp_path):
    unlimited = available_cores(str(tmp_path / "not-linux"))
    assert available_cores(machine(tmp_path / "low", "0::/", [V2], {"cpu.max": "1 100"})) == 1
    assert available_cores(machine(tmp_path / "high", "0::/", [V2], {"cpu.max": "9999 1"})) == unlimited
