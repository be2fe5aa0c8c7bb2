"""Contact graphs, against the neighbour search alone."""

import itertools

import numpy as np
from common import measure_cpu_time, print_header, print_row, run_part
from MDAnalysis.lib.distances import self_capped_distance
from scipy.spatial import KDTree

import gibbsgraph as gg

MOLECULE_COUNT, MOLECULE_SIZE, LENGTH, CUTOFF = 200, 500, 300.0, 4.5


def generate_frames(count):
    """Return frames of globules at random positions, with the density of a protein's heavy atoms."""
    random = np.random.default_rng(1)
    directions = random.normal(size=(MOLECULE_COUNT, MOLECULE_SIZE, 3))
    radii = 13 * random.random((MOLECULE_COUNT, MOLECULE_SIZE, 1)) ** (1 / 3)
    shapes = radii * directions / np.linalg.norm(directions, axis=2, keepdims=True)
    centres = random.uniform(0, LENGTH, (count, MOLECULE_COUNT, 1, 3))
    return (shapes + centres).reshape(count, -1, 3) % LENGTH


def search_with_scipy(frames, box):
    for points in frames:
        KDTree(points, boxsize=box[:3], balanced_tree=False).query_pairs(CUTOFF, output_type="ndarray")


def search_with_mdanalysis(frames, box):
    for points in frames:
        self_capped_distance(points, CUTOFF, box=np.array(box), method="nsgrid", return_distances=False)


def measure_contacts(frame_count=50):
    """Milliseconds for each frame of 100,000 atoms. Ten distinct frames are streamed in a cycle."""
    distinct_frames = generate_frames(10)

    def measure_milliseconds(function, *arguments, **options):
        frames = itertools.islice(itertools.cycle(distinct_frames), frame_count)
        return 1000 * measure_cpu_time(function, frames, *arguments, **options) / frame_count

    print_header(
        "Box", "Contact graphs, ms", "SciPy's search, ms", "MDAnalysis's search, ms", "Ratio to the faster"
    )
    for name, angles in ("cubic", [90, 90, 90]), ("triclinic", [60, 60, 90]):
        box = [LENGTH] * 3 + angles
        total = measure_milliseconds(gg.build_contact_graphs, CUTOFF, box, MOLECULE_SIZE)
        scipy_time = measure_milliseconds(search_with_scipy, box) if name == "cubic" else None
        mdanalysis_time = measure_milliseconds(search_with_mdanalysis, box)
        print_row(
            name, total, scipy_time or "", mdanalysis_time, total / min(scipy_time or np.inf, mdanalysis_time)
        )


if __name__ == "__main__":
    run_part(measure_contacts)
