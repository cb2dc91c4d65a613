"""NXP's Neutron delegate."""
