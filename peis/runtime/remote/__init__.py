"""What a bridge between ecologies needs: outlines of the components here, and stand-ins for those elsewhere."""
