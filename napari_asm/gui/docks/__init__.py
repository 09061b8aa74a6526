"""The Qt docks. They keep no state: each panel redraws itself on the signals of the controllers in `editing`."""
