"""Free energies."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gibbsgraph.equilibrium.free_energy_result import FreeEnergy
from gibbsgraph.errors import InputError
from gibbsgraph.plots.style import create_panels, format_axis_label


def plot_free_energy(result: FreeEnergy, names: tuple[str, ...] | str = "edges") -> Figure:
    """For an observable: its free-energy profile, and, over a range of temperatures, its mean.

    If the range holds a transition, it is marked and the profile is taken there.
    """
    names = (names,) if isinstance(names, str) else names
    attrs = result.data.attrs
    has_range = attrs["coldest"] < attrs["hottest"]
    figure, axes = create_panels(len(names) * (1 + has_range), columns=1 + has_range, size=(4.6, 3.2))
    try:
        transition = result.transition() if has_range else None
    except InputError:
        transition = None
    temperature = transition.temperature if transition else attrs["temperature"]
    for index, name in enumerate(names):
        draw_profile(axes[index * (1 + has_range)], result, name, temperature)
        axes[index * (1 + has_range)].set_title(f"T = {temperature:.5g}")
        if has_range:
            panel = axes[2 * index + 1]
            draw_mean(panel, result, name, transition.temperature if transition else None)
            if transition:
                panel.axvline(temperature, color="0.4", linestyle=":")
                panel.set_title(f"transition at {temperature:.5g} ± {transition.se:.1g}")
    return figure


def draw_profile(panel: Axes, result: FreeEnergy, name: str, temperature: float, label: str = "") -> None:
    profile = result.profile(name, temperature)
    free, band = profile["free_energy"], 2 * profile["se"]
    panel.plot(profile.index, free, label=label)
    panel.fill_between(profile.index, free - band, free + band, alpha=0.3, linewidth=0)
    panel.set(xlabel=format_axis_label(name), ylabel="free energy / kT")
    # The free energy of the empty graph is far above any barrier, so the y range excludes it.
    wells = profile.index[free < 10]
    barrier = free[wells.min() : wells.max()].max()
    panel.set_ylim(-1, max(panel.get_ylim()[1] * (len(panel.lines) > 1), 1.3 * barrier, 15))


def draw_mean(panel: Axes, result: FreeEnergy, name: str, transition: float | None, label: str = "") -> None:
    coldest, hottest = result.data.attrs["coldest"], result.data.attrs["hottest"]
    grid = np.linspace(coldest, hottest, 41)
    if transition:  # more points where the curve is steep
        grid = np.union1d(grid, transition + (hottest - coldest) * np.linspace(-0.4, 0.4, 21) ** 3)
    table = result.thermodynamics(grid[(coldest <= grid) & (grid <= hottest)])
    band = 2 * table[f"{name}_se"]
    panel.plot(table.index, table[name], label=label)
    panel.fill_between(table.index, table[name] - band, table[name] + band, alpha=0.3, linewidth=0)
    panel.set(xlabel="temperature", ylabel=format_axis_label(name))
