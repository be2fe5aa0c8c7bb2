"""Design of fibril models: quenches, coefficient search and local stability."""
