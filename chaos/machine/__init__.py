"""The trial's own disks, network and clocks. Nothing here changes those of the real machine."""
