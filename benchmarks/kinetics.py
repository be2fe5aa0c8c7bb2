"""Events a second in exact kinetics."""

import numpy as np
from common import get_peak_megabytes, measure_cpu_time, print_header, print_row, run_part

import gibbsgraph as gg
from gibbsgraph.kinetics.dynamics import UNBOUNDED, Dynamics
from gibbsgraph.kinetics.event_loop import Trajectory

# The first and last event of each phase at N = 500 and T = 0.1, and how many runs are timed.
PHASES = {"monomers": (0, 400, 100), "gel": (2_000, 12_000, 20), "droplets": (500_000, 700_000, 2)}


def create_trajectory(dynamics, seed, edges=()):
    return Trajectory(dynamics, np.reshape(edges, (-1, 2)), np.random.SeedSequence(seed))


def simulate_events(trajectory, events):
    trajectory.advance(1e300, trajectory.events + events)  # a time to stop at, as most runs have


def time_events(dynamics, first, last, seed):
    trajectory = create_trajectory(dynamics, seed)
    simulate_events(trajectory, first)
    return measure_cpu_time(simulate_events, trajectory, last - first)


def measure_recomputing_rate(model, events):
    """Return the event rate with the locality of terms ignored, from the graph after `events` events."""
    dynamics = Dynamics(model)
    dynamics.reach = dynamics.span = UNBOUNDED
    graph = gg.evolve(model, events=events, history=False, observe="edges", seed=1).graph()
    return 50 / measure_cpu_time(simulate_events, create_trajectory(dynamics, 1, graph.edges), 50)


def measure_phases():
    """The baseline recomputes every rate after each event, as ergmgp does."""
    print_header("Order", "Phase", "Events a second", "Recomputing every rate", "Ratio")
    for order in 2, 3:
        model = gg.models.motional(order, 500, 0.1)
        dynamics = Dynamics(model)
        time_events(dynamics, 0, 1, 0)  # compiles
        for phase, (first, last, runs) in PHASES.items():
            rate = (
                runs * (last - first) / sum(time_events(dynamics, first, last, seed) for seed in range(runs))
            )
            baseline = measure_recomputing_rate(model, (first + last) // 2)
            print_row(order, phase, rate, baseline, rate / baseline)


def measure_scaling(sizes=(500, 5_000, 100_000), rounds=10, events=50_000):
    """The sizes are interleaved, so that they share the timing noise. Timing starts after 6 N events."""
    dynamics = {n: Dynamics(gg.models.motional(2, n, 0.1)) for n in sizes}
    cpu_seconds_by_size, gels = dict.fromkeys(sizes, 0.0), {}
    for seed in range(rounds):
        for n in sizes:
            if n not in gels or gels[n].events > 100 * n:  # before it turns into droplets
                gels[n] = create_trajectory(dynamics[n], seed)
                simulate_events(gels[n], 6 * n)
            cpu_seconds_by_size[n] += measure_cpu_time(simulate_events, gels[n], events)
    print_header("Gel of order 2, N", "Events a second", "Cost of an event, to N = 500")
    for n in sizes:
        print_row(
            n,
            rounds * events / cpu_seconds_by_size[n],
            f"{cpu_seconds_by_size[n] / cpu_seconds_by_size[sizes[0]]:.2f}",
        )
    print(f"\nThe process peaked at {get_peak_megabytes():.0f} MB.")


def measure_long_run(events=5 * 10**8):
    print_header("Events with history=False, N = 30", "Seconds", "Peak MB")
    for count in events // 1000, events:
        cpu_seconds = measure_cpu_time(
            gg.evolve, gg.models.motional(1, 30, 1.0), events=count, history=False, seed=1
        )
        print_row(count, cpu_seconds, get_peak_megabytes())


if __name__ == "__main__":
    run_part(measure_phases, measure_scaling, measure_long_run)
