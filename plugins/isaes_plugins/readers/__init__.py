"""Readers of file formats and solver output."""

from __future__ import annotations

from typing import TYPE_CHECKING

from isaes.sdk.hooks import hookimpl

if TYPE_CHECKING:
    from isaes.sdk.reader import Reader


@hookimpl
def isaes_readers() -> list[Reader]:
    from isaes_plugins.readers import containers, gromacs, inputs, lammps, ngspice, openfoam, slurm, stan, tables

    return [
        *containers.READERS,
        *lammps.READERS,
        *gromacs.READERS,
        slurm.READER,
        *ngspice.READERS,
        *openfoam.READERS,
        stan.READER,
        inputs.READER,
        tables.READER,
    ]
